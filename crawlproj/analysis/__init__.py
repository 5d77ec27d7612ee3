"""Answers from a stored crawl: graph measures, questions, the report and exports."""
