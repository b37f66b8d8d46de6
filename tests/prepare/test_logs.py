"""A log's summary, against plain pandas and against sums made by hand."""

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from covey.prepare.logs import advise, lines, summarise_log, summarise_new_log
from covey.tables.read import load_table
from covey.text import InputError
from tests.prepare.logs import by_pandas, retail

LOG, _ = retail(90)
CHINESE = {
    "InvoiceNo": "订单编号",
    "StockCode": "商品编码",
    "Category": "商品类别",
    "Quantity": "数量",
    "InvoiceDate": "下单时间",
    "UnitPrice": "单价（元）",
    "CustomerID": "会员卡号",
    "Country": "国家",
}


def assert_like_pandas(table, expected):
    ours = table.frame.to_pandas()[expected.columns]
    pd.testing.assert_frame_equal(ours, expected, check_dtype=False, check_names=False, atol=1e-6)


def said(table, code):
    [found] = [decision for decision in table.decisions if decision.code == code]
    assert found.text and found.step
    return found.fields


def summed(text, tmp_path, **settings):
    (tmp_path / "log.csv").write_text(text.replace(" ", "\n"), encoding="utf-8")
    return summarise_log(tmp_path / "log.csv", 0, settings)[0]


def unsigned(log):
    return log.assign(Quantity=log.Quantity.abs())


def unmarked(log):
    return log.assign(InvoiceNo=log.InvoiceNo.str.lstrip("C"))


def with_amounts(log):
    return log.assign(Amount=log.Quantity * log.UnitPrice).drop(columns=["Quantity", "UnitPrice"])


WAYS = {
    "as it is": lambda log: log,
    "credit notes without a sign": unsigned,
    "a plain name for invoices": lambda log: unsigned(log).rename(columns={"InvoiceNo": "Invoice"}),
    "negative lines alone": unmarked,
    "an amount": with_amounts,
    "only the quantity has a sign": lambda log: unmarked(log).assign(
        Sales=log.Quantity.abs() * log.UnitPrice
    ),
    "a type": lambda log: unmarked(unsigned(log)).assign(
        Type=(log.Quantity < 0).map({True: "Refund", False: "Sale"})
    ),
    "a flag": lambda log: unmarked(unsigned(log)).assign(is_return=log.Quantity < 0),
    "a bank's signs": lambda log: with_amounts(unmarked(log).assign(UnitPrice=-log.UnitPrice)),
    "the invoice's total too": lambda log: log.assign(
        OrderTotal=(log.Quantity * log.UnitPrice).groupby(log.InvoiceNo).transform("sum")
    ),
    "other dates": lambda log: log.assign(
        BirthDate=pd.Timestamp("1980-01-01"), ShipDate=log.InvoiceDate + pd.Timedelta(days=3)
    ).iloc[:, ::-1],
    "Unix times": lambda log: log.assign(InvoiceDate=log.InvoiceDate.astype("M8[ms]").astype(int)).rename(
        columns={"InvoiceDate": "ts"}
    ),
    "times in place of invoices": lambda log: log.drop(columns="InvoiceNo"),
    "guests": lambda log: log.assign(CustomerID=log.CustomerID.map("{:.0f}".format).replace("nan", "Guest")),
    "prices as text": lambda log: log.assign(UnitPrice=log.UnitPrice.map("£{:,.2f}".format)),
    "spellings": lambda log: log.assign(
        Category=log.Category.where(log.index % 9 > 0, log.Category.str.upper())
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_write_a_log_gives_the_same_customers(way, tmp_path):
    WAYS[way](LOG).to_csv(tmp_path / "log.csv", index=False, date_format="%d/%m/%Y %H:%M")
    table = summarise_log(tmp_path / "log.csv", "CustomerID")[0]
    assert table.frame["CustomerID"].cast(pl.Float64).to_list() == sorted(LOG.CustomerID.dropna().unique())
    assert_like_pandas(table, by_pandas(LOG).drop(columns="CustomerID"))
    assert said(table, "doubt.no_customer")["count"] == LOG.CustomerID.isna().sum()
    assert [one.code for one in table.decisions if one.is_doubt] == ["doubt.no_customer"]


def test_a_chinese_log_gets_chinese_columns(tmp_path):
    log = unmarked(unsigned(LOG)).rename(columns=CHINESE)
    log["销售类型"] = (LOG.Quantity < 0).map({True: "退货", False: "销售"})
    log.to_csv(tmp_path / "log.csv", index=False, encoding="gbk", date_format="%Y年%m月%d日 %H:%M")
    expected = by_pandas(LOG)
    expected.columns = [
        "会员卡号",
        "距上次消费天数",
        "消费次数",
        "消费总额",
        "平均消费金额",
        "距首次消费天数",
        "退货率",
        "Books占比",
        "Food占比",
        "Toys占比",
    ]
    assert_like_pandas(summarise_log(tmp_path / "log.csv", "会员卡号")[0], expected)


def test_the_order_of_lines_and_the_sample_leave_no_trace(monkeypatch):
    whole = summarise_log(LOG, "CustomerID")[0].frame
    monkeypatch.setattr(lines, "SAMPLE_LINES", 1000)
    assert_frame_equal(
        summarise_log(LOG.sample(frac=1, random_state=0), "CustomerID")[0].frame, whole, check_exact=True
    )


def test_as_of_sets_the_last_day():
    table = summarise_log(LOG, "CustomerID", as_of="2023-06-30")[0]
    assert_like_pandas(table, by_pandas(LOG, "2023-06-30"))
    assert said(table, "log.later")["count"] == (LOG.dropna().InvoiceDate >= "2023-07-01").sum()


def test_an_invoices_total_counts_once():
    log = with_amounts(LOG).drop(columns="Category")
    log["Amount"] = log.groupby("InvoiceNo").Amount.transform("sum")
    assert_like_pandas(summarise_log(log, "CustomerID")[0], by_pandas(LOG).iloc[:, :5])
    each = summarise_log(log, "CustomerID", {"per_invoice": False})[0]
    assert each.frame["total_amount"].sum() == pytest.approx(log.dropna().Amount.sum())


def test_a_log_without_dates_or_invoices(tmp_path):
    table = summed("user,paid a,5 b,7 a,3 a,-2 c,-4", tmp_path)
    assert table.frame.rows() == [("a", 2, 6, 3, 0.25), ("b", 1, 7, 7, 0), ("c", 0, -4, None, 1)]
    assert said(table, "log.no_date") == {"column": None} and said(table, "log.no_purchase")["count"] == 1


def test_a_log_without_amounts_has_shares_of_lines(tmp_path):
    table = summed("user,item a,tea a,tea a,jam a,tea b,jam", tmp_path)
    assert table.frame.rows() == [("a", 4, 0.75, 0.25), ("b", 1, 0, 1)]
    assert said(table, "doubt.no_amount") == {}


@pytest.mark.parametrize(
    "text",
    [
        "user,amount,status a,5,Delivered a,9,Cancelled b,7,Delivered b,4,Refunded",
        "user,amount,订单状态 a,5,交易成功 a,9,交易关闭 b,7,交易成功 b,4,已退款",
        "user,amount,returned a,5,no a,9,yes b,7,no b,4,yes",
        "user,amount,delivery a,5,Done a,9,Returned b,7,Done b,4,Cancelled",
        "user,amount,refund_amount a,8,3 b,7,",
    ],
)
def test_a_sale_that_did_not_stand_is_not_taken_off_twice(text, tmp_path):
    assert summed(text, tmp_path).frame[:, :4].rows() == [("a", 1, 5, 5), ("b", 1, 7, 7)]


@pytest.mark.parametrize(
    "text",
    [
        "user,amount,ticket a,1,Single a,2,Return a,3,Single b,4,Return b,5,Single b,6,Single",
        "user,amount,type a,1,Cash a,2,Credit a,3,Cash b,4,Credit b,5,Cash b,6,Cash",
        "user,amount,returning a,1,no a,2,yes a,3,yes b,4,no b,5,yes b,6,yes",
        "user,amount,cancelled a,1,no a,2,no a,3,no b,4,yes b,5,yes b,6,yes",
        "user,amount,account_status a,1,Open a,2,Open a,3,Open b,4,Cancelled b,5,Cancelled b,6,Cancelled",
    ],
)
def test_words_that_only_sound_like_returns(text, tmp_path):
    assert summed(text, tmp_path).frame["frequency", "total_amount"].rows() == [(3, 6), (3, 15)]


def test_credit_beside_sale_is_a_return(tmp_path):
    assert summed("user,amount,how a,5,Sale a,2,Credit b,7,Sale", tmp_path).frame[
        "total_amount"
    ].to_list() == [3, 7]


def test_an_open_order_of_day_and_month_is_doubted_once(tmp_path):
    table = summed("user,date,amount a,01/02/2024,5 a,03/02/2024,2 b,04/05/2024,7", tmp_path)
    assert said(table, "doubt.month_first")["column"] == "date" and table.frame["recency"].to_list() == [
        34,
        0,
    ]


def test_a_series_of_invoices_is_no_credit(tmp_path):
    text = "user,invoice,amount a,C1,5 a,B2,9 b,C3,7 b,B4,4"
    assert summed(text, tmp_path).frame["total_amount"].to_list() == [14, 11]
    assert summed(text, tmp_path, credit="B").frame["total_amount"].to_list() == [-4, 3]


def test_missing_values_are_counted_and_reported(tmp_path):
    table = summed("user,order,date,amount a,1,2024-01-01,5 a,,,2 a,,2024-01-03,1 b,2,2024-01-09,", tmp_path)
    assert table.frame.rows() == [("a", 6, 3, 8, pytest.approx(8 / 3), 8), ("b", 0, 1, None, None, 0)]
    assert said(table, "doubt.unpriced")["count"] == said(table, "doubt.undated")["count"] == 1


def test_each_guess_can_be_overridden(tmp_path):
    text = "user,amount,cost,how 0,1,1,in 1,5,2,in 1,9,3,back 2,7,4,in"
    table = summed(text, tmp_path, amount="cost", kind="how", returns="back", guest=0)
    assert table.frame.rows() == [("1", 1, -1, -1, 1), ("2", 1, 4, 4, 0)]
    table = summarise_log(LOG, "CustomerID", {"date": None, "category": None, "invoice": None})[0]
    assert table.frame.columns == [
        "CustomerID",
        "frequency",
        "total_amount",
        "mean_amount",
        "return_share",
        "Country",
    ]
    assert table.frame["frequency"].sum() == (LOG.dropna().Quantity > 0).sum()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "Customer"}, "CustomerID"),
        ({"settings": {"dat": "InvoiceDate"}}, "log setting"),
        ({"settings": {"amount": "Category"}}, "Category"),
        ({"settings": {"date": "Category"}}, "Category"),
        ({"settings": {"returns": "back"}}, "no kind column"),
        ({"as_of": "soon"}, "takes a date"),
        ({"as_of": "2001-01-01"}, "later than"),
        ({"source": LOG.assign(CustomerID=None)}, "no purchase by any customer"),
    ],
)
def test_mistakes_are_named(options, words):
    with pytest.raises(InputError, match=words):
        summarise_log(**{"source": LOG, "by": "CustomerID"} | options)


def test_advice_is_for_a_repeated_customer_only():
    [advice] = advise(load_table(LOG), len(LOG))
    assert "--by 'CustomerID'" in advice.text
    customers = {"customer_id": range(200), "store_id": [*range(20)] * 10, "spend": [1.5, 2.5] * 100}
    assert not advise(load_table(customers), 200)


@pytest.mark.parametrize(("name", "settings"), [("DAY", {}), ("t", {"date": "t"})])
@pytest.mark.parametrize("late", [0, 0.5])
def test_day_numbers_give_a_recency(name, settings, late):
    log = {"customer": list("abab"), name: [day + late for day in (1, 40, 90, 3)], "amount": [5, 7, 3, 2]}
    table, recipe = summarise_log(log, "customer", settings)
    assert table.frame["recency"].to_list() == [0, 50]
    assert str(said(table, "log.summary")["until"]) == ", up to day 90"
    like = [table.columns["recency"]]
    assert summarise_new_log(log, recipe, like, as_of=50).frame["recency"].to_list() == [49, 10]
    with pytest.raises(InputError, match="such a number"):
        summarise_log(log, "customer", settings, as_of="2024-01-01")


@pytest.mark.parametrize("days", [{"day": [1, 7, 3, 2]}, {"day": [1, 30, 9, 2], "month": [1, 2, 3, 4]}])
def test_a_day_of_the_week_or_month_gives_no_recency(days):
    log = {"customer": list("abab"), "amount": [5, 7, 3, 2], **days}
    assert "recency" not in summarise_log(log, "customer")[0].columns


@pytest.mark.parametrize(
    "columns",
    [
        {"totalamount": [5.5, 7, 3, 2], "taxamount": [1, 2, 0.5, 0.1]},
        {"amount": [1, 2, 3, 1], "price": [5.5, 3.5, 1, 2]},
    ],
)
def test_the_money_of_logs_with_other_names(columns):
    log = {"customer": list("abab"), "order_time": [45000.5, 45002.1, 45010.9, 45001.2], **columns}
    frame = summarise_log(log, "customer")[0].frame
    assert frame["recency", "total_amount"].rows() == [(0, 8.5), (8, 9)]


def test_views_and_carts_are_no_purchases():
    events = ["view", "cart", "purchase", "view", "purchase", "remove_from_cart", "purchase"]
    log = {"user": list("aaabbbb"), "event_type": events, "price": [5, 5, 5, 9, 2, 9, 1]}
    assert summarise_log(log, "user")[0].frame["frequency", "total_amount"].rows() == [(1, 5), (2, 3)]


def test_a_chinese_date_may_give_its_weekday():
    days = ["2018-01-01 星期一", "2018-01-05 星期五", "2018年1月9日（周二）"]
    log = {"卡号": list("aba"), "购药时间": days, "星期": ["星期一", "星期五", "星期二"], "金额": [5, 7, 3]}
    assert summarise_log(log, "卡号")[0].frame["距上次消费天数"].to_list() == [0, 4]
    assert not load_table(log).frame["星期"].dtype.is_temporal()
