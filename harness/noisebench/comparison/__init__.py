"""Selection rules, paired statistics and verdicts. Never imports torch."""
