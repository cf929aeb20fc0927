from twoslice.files import write_files as write_files
