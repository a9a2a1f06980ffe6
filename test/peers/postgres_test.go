//go:build integration

package peers

import (
	"os"
	"os/exec"
	"testing"
)

func TestPostgres(t *testing.T) {
	server := Postgres(t, "work_mem=7MB")
	psql, err := Program("psql")
	if err != nil {
		t.Fatal(err)
	}
	const query = `SELECT current_setting('work_mem'), current_setting('timezone'), current_setting('lc_collate')`
	ask := func() ([]byte, error) {
		return exec.CommandContext(t.Context(), psql, "-XAtc", query, server.URL).CombinedOutput()
	}
	if output, err := ask(); err != nil || string(output) != "7MB|UTC|C\n" {
		t.Fatalf("psql printed %q, %v", output, err)
	}
	server.Stop()
	if _, err := ask(); err == nil {
		t.Error("the server answers after Stop")
	}
	if _, err := os.Stat(server.dir); !os.IsNotExist(err) {
		t.Errorf("the folder remains after Stop: %v", err)
	}
}
