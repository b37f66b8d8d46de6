"""What each column is for. Detectors propose, one policy decides, and one function applies the result."""
