from twoslice.data.timeline import LENGTHS as LENGTHS
