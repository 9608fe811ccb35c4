"""A second opinion on UNKNOWN facts, from a vision-language model on the user's server."""
