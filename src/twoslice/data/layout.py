from twoslice.data.table import PLAIN as PLAIN
from twoslice.data.table import Codes as Codes
from twoslice.data.table import Layout as Layout
from twoslice.data.table import Names as Names
from twoslice.data.table import make_layout as make_layout
