"""Read files in place inside the wheel's executable or an app's `app.asar`."""
