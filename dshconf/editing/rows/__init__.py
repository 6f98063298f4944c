"""Plan a change to one row, and prove it by composing again."""
