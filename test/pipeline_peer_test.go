//go:build integration

package test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mzlite/mzlite/test/peers"
)

func TestASinkThroughPostgresPsql(t *testing.T) {
	p := startPipeline(t)
	program, err := peers.Program("psql")
	cliCheck(t, err)
	psql := exec.CommandContext(t.Context(), program, "--no-psqlrc", p.URL())
	psql.Env = append(os.Environ(), "LC_ALL=C")
	psql.Stdin = strings.NewReader(`CREATE TABLE table (a int);
CREATE SINK sink FROM table INTO PERSIST;    -- a NOTICE and an INFO log line give its shard ID
INSERT INTO table VALUES (1), (2), (2);
DELETE FROM table WHERE a != 1;
SELECT * FROM sink;                          -- a sink reads back like any relation
`)
	output, err := psql.CombinedOutput()
	shard := cliShardOf(t, p.Connect(), "sink")
	want := "CREATE TABLE\nNOTICE:  sink \"sink\" writes to shard " + shard + "\nCREATE SINK\nINSERT 0 3\nDELETE 2\n a \n---\n 1\n(1 row)\n\n"
	if err != nil || string(output) != want || !regexp.MustCompile("INFO.*"+shard).MatchString(p.Log()) {
		t.Fatalf("psql ends with %v, and prints\n%s\nwant\n%s\nThe log is\n%s", err, output, want, p.Log())
	}
}

func TestTheDpkgLogIsCountedAsAwkCountsIt(t *testing.T) {
	p := startPipeline(t)
	log, err := os.ReadFile("/var/log/dpkg.log")
	if err != nil || len(log) == 0 {
		t.Fatalf("this test needs the log of a Debian system that has installed a package: %v", err)
	}
	p.write("dpkg.log", "")
	p.exec("CREATE SOURCE log FROM FILE 'dpkg.log' WITH (TAIL = true) FORMAT TEXT",
		"CREATE VIEW kinds AS SELECT split_part(text, ' ', 3) AS kind, count(*) FROM log GROUP BY 1",
		"CREATE SINK counts FROM kinds INTO PERSIST")
	random := rand.New(rand.NewPCG(1, 1))
	const parts = 40
	for part := range parts {
		p.grow("dpkg.log", string(log[len(log)*part/parts:len(log)*(part+1)/parts]))
		time.Sleep(time.Duration(random.IntN(60)) * time.Millisecond)
		if part%10 == 5 {
			p.crash()
		}
	}
	output, err := exec.CommandContext(t.Context(), "awk", `{ n[$3]++ } END { for (kind in n) print kind "|" n[kind] }`, p.path("dpkg.log")).Output()
	cliCheck(t, err)
	want := strings.Fields(string(output))
	slices.Sort(want)
	p.awaits("SELECT offset_committed FROM source_statistics", fmt.Sprint(len(log)))
	for range 2 {
		p.expect("SELECT kind || '|' || count FROM counts ORDER BY 1", strings.Join(want, "; "))
		p.expect("SELECT messages_received, bytes_received FROM source_statistics", fmt.Sprint(strings.Count(string(log), "\n"), "|", len(log)))
		p.crash()
	}
	t.Log(want)
}
