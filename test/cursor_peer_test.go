//go:build integration

package test

import (
	"os/exec"
	"testing"

	"github.com/mzlite/mzlite/test/peers"
)

func TestPostgresPsqlFetchesInParts(t *testing.T) {
	p := startPipeline(t)
	program, err := peers.Program("psql")
	cliCheck(t, err)
	output, err := exec.CommandContext(t.Context(), program, "--no-psqlrc", "-At", "-v", "FETCH_COUNT=2",
		"-c", "SELECT n / 3 FROM generate_series(1, 5) n ORDER BY 1", p.URL()).CombinedOutput()
	if err != nil || string(output) != "0\n0\n1\n1\n1\n" {
		t.Fatalf("psql ends with %v, and prints\n%s", err, output)
	}
}
