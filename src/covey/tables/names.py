"""What a column's name says about it, in English and Chinese."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

from covey.engine.checks import check_choice
from covey.text import Message

SEPARATORS = "_=:.-/ ：(（[—"  # between a question and its answer, in a name
_THING = (
    r"(customer|cust|client|user|member|account|acct|patient|subject|participant|respondent|employee|student"
    r"|player|person|household|order|invoice|policy|credit card|store|shop|product|item|sample|case|record"
    r"|obs|客户|用户|会员|员工|学生|患者|订单|商品|门店|样本)"
)
# Each pattern is matched against the name in lower-case words, such as "customer id" for "CustomerID".
_HINTS = {
    "id": (
        r"(\b|(?<=[^\x00-\x7f]))(id|uuid|guid|uid|identifier|sku|isbn|ssn|iban|imei|pk|vin|seqn)( [\dxy])?$"
        r"|^id\b(?! (count|score))|^(unnamed 0|(index )?level 0$)"
        r"|^(index|idx|row|rownames?|row (no|num|number)|s no?|sr no|sl no|serial( no| number)?)$"
        rf"|\b({_THING}|stock|loan|card|transaction) ?(id|no|nr|key|code|ref)$"
        r"|\b(e ?mail|surname|(first|last|full|user|customer|client|patient|employee|student) ?name)$"
        r"|(编号|序号|学号|工号|账号|帐号|卡号|单号|考号|证号|流水号|会员号|客户号|标识|姓名|邮箱)$"
    ),
    "thing": rf"^{_THING}$",
    "code": (
        r"\b(zip ?\d?|zipcode|postcode|pincode|postal( cd)?|fips|barcode)$"
        r"|\b(zip|postal|post|area|pin|calling|country) code\b|(邮编|编码|代码|号码|区号|身份证)$"
    ),
    "phone": r"\b((tele|cell)?phone|tel|mobile|fax|contact|qq)( no| number| \d)?$|(电话|手机号?|联系方式)$",
    "number": (
        rf"\b(no|nr|{_THING}?num|number|key|code|ref|sn|account|ticket)$|(?<!信)号$"
        r"|\b(?!\w*(ac|pa|lip|o|liqu|flu|sol|val|gr|br|hum|rap|b|cov|ca)id$)\w{3,}id$"
    ),
    "label": r"\b(name|names|title|url|abbreviation|symbol|ticker)$|(名称|名字|简称)$",
    "prose": (
        r"\b(comments?|notes?|remarks?|description|review|text|message|address)$"
        r"|(备注|描述|评论|说明|地址)$"
    ),
    "category": (
        r"\b(region|channel|type|category|class|code|zone|climate|gender|sex|status|group|segment|cluster|label"
        r"|target|species|variety|cultivar|state|country|city|district|province|county|department|dept|branch"
        r"|store|brand|colou?r|race|ethnicity|religion|occupation|job|marriage|marital|origin|method|kind"
        r"|industry|sector|language|nationality|site|team)$"
        r"|(地区|区域|渠道|类型|类别|种类|分类|性别|状态|组别|分组|省份|城市|部门|品牌|颜色|民族|职业|行业|方式|标签|品种)$"
    ),
    "date": r"\b(date|dob|birthday|birthdate|dt)\b|日期|生日",
    "birth": r"birth|\bdob\b|出生|生日",
    "measure": (
        r"\b(age|amount|count|total|sum|price|cost|income|salary|revenue|sales|spend|score|rate|ratio|weight"
        r"|height|length|width|size|value|quantity|qty|time|timestamp|duration|months?|days?|hours?|minutes?"
        r"|seconds?|population|gdp|balance|distance|temperature|x|y|z|(number|no|num|lines) of"
        r"|years|per|mpg|diff)\b|^(n|num) | (in|at|to) "
        r"|年龄|金额|数量|次数|收入|价格|得分|分数|率|时间|时长|人口|月份|总额"
    ),
}
_PATTERNS = {hint: re.compile(pattern) for hint, pattern in _HINTS.items()}


def name_key(name: str) -> str:
    """A name as lower-case words, so that spellings of one name compare equal.

    >>> name_key("CustomerID"), name_key(" customer_id")
    ('customer id', 'customer id')
    """
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def stems(name: str) -> list[str]:
    """Each start of a name that ends in a separator."""
    return [name[: at + 1] for at, letter in enumerate(name) if at and letter in SEPARATORS]


def shared_stem(names: Sequence[str]) -> str:
    """The longest of the `stems` that all the names have.

    >>> shared_stem(["work_shift_night", "work_shift_noon"])
    'work_shift_'
    """
    shared = (stem for stem in stems(names[0]) if all(name.startswith(stem) for name in names))
    return max(shared, key=len, default="")


def find_column(name: object, columns: Collection[str]) -> str:
    """The column that a user means by a name or a position from 0. The error suggests the nearest name."""
    if isinstance(name, int) and str(name) not in columns and 0 <= name < len(columns):
        return list(columns)[name]
    return check_choice(Message("choice.column"), str(name).strip(), columns)


def hints(name: str) -> frozenset[str]:
    """What a name suggests that its column holds, as keys of `_HINTS`.

    >>> sorted(hints("CustomerID")), sorted(hints("malic_acid")), sorted(hints("客户类型"))
    (['id'], [], ['category'])
    """
    special = {"#": "index", "X": ""}  # R calls a column of row numbers X
    key = special.get(name, name_key(re.sub("#$", " no", name)))
    return frozenset(hint for hint, pattern in _PATTERNS.items() if pattern.search(key))


def split_names(names: Any, columns: Collection[str]) -> Any:
    """Column names, with "a,b" taken as two unless a column is really called that."""
    if names is None:
        return None
    names = [names] if isinstance(names, str) else names
    return [
        part
        for name in names
        for part in (
            [name] if not isinstance(name, str) or name in columns else map(str.strip, name.split(","))
        )
    ]
