from twoslice.data.categories import FEW_ROWS as FEW_ROWS
from twoslice.data.categories import MOST_CLASSES as MOST_CLASSES
from twoslice.data.categories import UNLABELLED as UNLABELLED
from twoslice.data.categories import read_class as read_class
