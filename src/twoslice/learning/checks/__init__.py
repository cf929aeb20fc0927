"""Whether a fitted model's assumptions hold, and the choices that would make them hold."""
