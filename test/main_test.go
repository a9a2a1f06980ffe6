// Package test holds the end-to-end tests, which run the real program.
package test

import (
	"testing"

	"github.com/mzlite/mzlite/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
