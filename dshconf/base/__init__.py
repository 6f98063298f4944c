"""What every package uses: messages, findings, rules, errors, options, and the declaration of a result."""
