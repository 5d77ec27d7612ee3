from tests.support.servers import html


def test_labels_are_inherited(crawl, serve):
    first, second = serve({"/": html("/a"), "/a": html("/b")}), serve({"/": html("/a")})
    (crawl.folder / "seeds.csv").write_text(f"label,url\n$cats,{first.url}\ndogs,{second.url}\n")
    for _ in range(2):
        labels = crawl("seeds.csv").field("label")
        assert (labels[f"{first.url}/b"], labels[f"{second.url}/a"]) == ("$cats", "dogs")
