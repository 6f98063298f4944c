"""The process that stands between dshconf and a trial on POSIX: it seals the trial in, and ends all of its processes.

It starts once for each trial, so it imports nothing but the standard library. It reports data and the system's
own errors, and dshconf words them.
"""
