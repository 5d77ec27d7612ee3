"""Generated XQuery programs, and texts that resemble them. The templates are model-labelled."""

import re

_WORDS = {
    "item": ["book", "order", "entry", "person", "city", "track", "recipe", "act", "row"],
    "field": ["title", "name", "price", "year", "author", "total", "status", "größe"],
    "other": ["id", "lang", "type", "ref", "code"],
    "v": ["x", "i", "node", "each", "hit", "the-one"],
}

PROGRAMS = [
    "for $«v» in //«item»\nwhere $«v»/«field» > «n»\nreturn $«v»/@«other»",
    'for $«v» at $pos in doc("«item»s.xml")/*/«item»\n  order by $«v»/«field» descending\n'
    '  return <li n="{$pos + «n»}">{data($«v»/«field»)}</li>',
    "let $limit := «n»\nlet $all := //«item»[«field» < $limit]\n\n"
    'return concat(count($all), " &amp; no more")',
    'xquery version "3.1";\n\n(: Totals by «other». :)\nfor $«v» in collection()//«item»\n'
    "group by $key := $«v»/@«other»\nreturn map { $key: sum($«v»/«field») * «n» }",
    "declare function local:depth($«v» as node()) as xs:integer {\n"
    "\tif ($«v»/*) then 1 + max($«v»/*/local:depth(.)) else «n»\n};\n\nlocal:depth(/«item»)",
    'module namespace m = "urn:«item»:«n»";\n\n'
    "declare function m:«field»($«v») {\n    string-join($«v»//«field», ', ')\n};",
    'import module namespace m = "urn:«item»";\nm:«field»(/«item»[«n»])',
    "declare variable $«v» external;\n<«item» n='«n»'>{ $«v» }</«item»>",
    "<html>\n  <body>\n    <h1>List «n»</h1>\n    <ul>{\n      for $«v» in //«item»\n"
    "      return <li>{ $«v»/«field»/text() }</li>\n    }</ul>\n  </body>\n</html>",
    "<summary>\n  <count>{ count(//«item»[@«other» = «n»]) }</count>\n</summary>",
    "some $«v» in //«item» satisfies\n  $«v»/«field» = «n»",
    "every $«v» in (1 to «n»)\nsatisfies $«v» mod 2 = 0",
    'if (count(//«item») > «n»)\nthen "many"\nelse "few"',
    "typeswitch (/«item»/*[«n»])\n  case element(«field») return 1\n  default return 0",
    'switch (string(/«item»/@«other»))\n  case "a" return «n»\n  default return ()',
    "element «item» {\n  attribute «other» { «n» },\n  //«field»/text()\n}",
    'doc("«item»s.xml")//«item»[«field» > «n»]\n  /@«other»',
    "try {\n  xs:integer(/«item»/«field») idiv «n»\n} catch * {\n  $err:description\n}",
    "insert node <«field»>«n»</«field»>\n  as last into /«item»",
    "for tumbling window $w in (1 to «n»)\n  start at $s when $s mod 3 = 1\nreturn avg($w)",
    "(1 to «n»)\n  => filter(function($«v») { $«v» mod 2 = 1 })\n  => sum()",
    "distinct-values(\n  //«item»[position() < «n»]/«field»\n)",
    'xquery version "1.0-ml";\ncts:search(fn:doc(), cts:word-query("«item»"))[1 to «n»]',
    "declare namespace t = 'http://www.tei-c.org/ns/1.0';\n//t:«item»[@n = «n»]/t:«field»",
]

# By the extension that a file of them has.
DECOYS = {
    "txt": [
        "For every «item» in the list, let the «field» return to where it was, in order by «n».",
        "We declare the «item» a function of its «field».\nIf (and only if) it sells, then\n"
        "pay $«n» in cash, else return it.",
        "XQuery version «n» does not exist.\nImport the module, and let $5 in change return.",
        "«item»",
        "«n»",
        "«item»/«field»",
        "«item» and «field»\nor «other»",
    ],
    "sql": [
        "SELECT «field», count(*) FROM «item»s\nWHERE «other» > «n»\nGROUP BY 1 ORDER BY 2;",
        "DECLARE @«other» int = «n»;\nUPDATE «item»s SET «field» = NULL WHERE «other» = @«other»;",
        "CREATE FUNCTION f(a int) RETURNS int AS $$\nBEGIN\n"
        "  IF (a > «n») THEN RETURN 1; ELSE RETURN 0; END IF;\nEND $$;",
    ],
    "sh": [
        '#!/bin/sh\nfor f in «item»s/*.xml; do\n  echo "$f" «n»\ndone',
        'declare -a «other»\nlet "count = $count + «n»"\n'
        "if (test -f $f) then\n  ls\nelse\n  pwd\nfi",
        "cd /usr/share/«item»«n»",
        "$HOME/bin/«item»«n»",
    ],
    "php": [
        "<?php\nforeach ($«item»s as $«other») {\n  echo $«other»->«field» + «n»;\n}\n?>",
        "<?php\nfunction f($«other») {\n  if ($«other» > «n») return $«other»; else return 0;\n}",
        "<ul>\n<?php for ($i = 0; $i < «n»; $i++) { ?>\n<li><?= $i ?></li>\n<?php } ?>\n</ul>",
        "$«other» = count($«item»s) + «n»",
    ],
    "xml": [
        '<?xml version="1.0"?>\n<«item» «other»="«n»">\n  <«field»>for sale</«field»>\n</«item»>',
        "<«item»s>\n  <«item» «other»='«n»'>Let it be</«item»>\n</«item»s>",
        "<project>\n  <version>${«item».version}</version>\n  <build>«n»</build>\n</project>",
        '<xsl:for-each select="//«item»[«n»]">\n  <a href="{@«other»}">\n'
        '    <xsl:value-of select="«field»"/>\n  </a>\n</xsl:for-each>',
        "<test n='«n»'>\n  <query>for $«v» in //«item» return $«v»</query>\n</test>",
    ],
}


def filled(template, number, chance):
    """One text of a template. Its number makes it distinct."""
    words = {name: chance.choice(choices) for name, choices in _WORDS.items()} | {"n": str(number)}
    return re.sub("«(.*?)»", lambda blank: words[blank[1]], template)
