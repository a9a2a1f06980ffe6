package ast

import "strings"

// QuoteIdent writes a name so that it parses back, in double quotes only if it
// needs them, as PostgreSQL's quote_ident does.
func QuoteIdent(name string) string {
	plain := name != "" && LookupKeyword(name).Class == Unreserved
	for i := 0; plain && i < len(name); i++ {
		c := name[i]
		plain = 'a' <= c && c <= 'z' || c == '_' || i > 0 && '0' <= c && c <= '9'
	}
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteLiteral writes a string constant, as PostgreSQL's quote_literal does.
func QuoteLiteral(s string) string {
	quoted := "'" + strings.ReplaceAll(s, "'", "''") + "'"
	if strings.Contains(s, `\`) {
		return "E" + strings.ReplaceAll(quoted, `\`, `\\`)
	}
	return quoted
}
