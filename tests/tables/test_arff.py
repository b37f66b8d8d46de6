"""ARFF as Weka reads it."""

from datetime import date

import pytest

from covey.text import InputError

ROWS = [(1.75, "a b", "it's 5%, 好"), (2.5, "c", None), (4, None, "x"), (0, "a b", "y")]
HEAD = "@relation r\n@attribute n integer\n@attribute kind {'a b',c}\n@attribute text string\n@data\n"
DATA = "1.75,'a b','it\\'s 5%, 好'\n2.5,c,?\n4,?,x\n0,'a b',y\n"
SAME = {
    "plain": HEAD + DATA,
    "tabs": HEAD.replace("e ", "e\t") + DATA.replace(",'", "\t'").replace(",c,", "\tc\t"),
    "spaces": HEAD + DATA.replace("2.5,c,?", " 2.5 c ? ").replace("4,?,x", "4 , ? , x,"),
    "comments": "% it's a file\n" * 3000 + (HEAD + DATA).replace("\n", " % it's a note\n\n% more\n"),
    "capitals and Windows": (HEAD.replace("@attribute", "@ATTRIBUTE") + DATA).replace("\n", "\r\n"),
    "double quotes": HEAD + DATA.replace("'it\\'s 5%, 好'", '"it\'s 5%, 好"'),
    "no quotes": (HEAD + DATA).replace("'a b'", "a b"),
    "a range, and a list over two lines": HEAD.replace("integer", "integer [0,9]").replace(" {", "{\n")
    + DATA,
    "sparse": HEAD + "{0 1.75, 2 'it\\'s 5%, 好'}\n{0 2.5,1 c,2 ?}\n{0 4,1 ?,2 x}\n{2 y}\n",
}


@pytest.mark.parametrize("way", SAME)
def test_every_way_of_writing_gives_the_same_table(load, way):
    frame = load(SAME[way]).frame
    assert (frame.columns, frame.rows()) == (["n", "kind", "text"], ROWS)


def test_a_date_is_read_in_its_declared_format(load):
    table = load('@relation r\n@attribute d date "dd/MM/yyyy"\n@data\n01/02/2024\n03/04/2024\n')
    assert table.frame["d"].to_list() == [date(2024, 2, 1), date(2024, 4, 3)] and not table.decisions


@pytest.mark.parametrize(
    "row",
    ["1,c", "1,c,x,y", "one,c,x", "1,d,x", "{7 1}", "{0}", "1,'" + "a\\'" * 50_000],
    ids=lambda row: row[:9],
)
def test_a_wrong_row_is_refused_by_its_line(load, row):
    with pytest.raises(InputError, match="line 10"):
        load(HEAD + DATA + row)
