"""From stored rows to metrics, answers and verdicts."""
