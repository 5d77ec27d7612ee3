import pytest
from scrapy.settings import Settings, default_settings

from crawlproj.config.scrapy_settings import REFUSED, is_accounted_for
from crawlproj.errors import UsageError
from crawlproj.spiders.links import LinksSpider


def test_each_of_scrapys_settings_is_honoured_refused_or_listed_as_meaningless():
    names = [name for name in dir(default_settings) if name.isupper()]
    assert [name for name in names if not is_accounted_for(name)] == []


@pytest.mark.parametrize("name", [*REFUSED, "SCHEDULER"])
def test_a_refused_setting_is_named_unless_it_has_its_default(name):
    default = getattr(default_settings, name)
    if name in REFUSED:
        LinksSpider.update_settings(Settings({name: default}))
    other = not default if isinstance(default, bool) else {"a": {}} if default == {} else "7"
    with pytest.raises(UsageError, match=name):
        LinksSpider.update_settings(Settings({name: other}))
