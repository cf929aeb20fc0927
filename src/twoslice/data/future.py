from twoslice.data.timeline import future_times as future_times
