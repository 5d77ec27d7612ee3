from crawlproj.analysis.corpus.stats import gather_stats as gather_stats
