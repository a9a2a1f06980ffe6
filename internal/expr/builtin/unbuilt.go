package builtin

import (
	_ "embed"
	"slices"
	"strings"
)

//go:embed unbuilt.txt
var unbuiltNames string

// Unbuilt reports whether PostgreSQL 15 offers its users a function of this
// name, and the table has none.
func Unbuilt(name string) bool { return slices.Contains(strings.Fields(unbuiltNames), name) }
