"""The HTML report and its plots. They only render what a result hands them."""
