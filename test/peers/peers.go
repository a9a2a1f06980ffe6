// Package peers starts the real servers that integration tests compare mzlite
// with. Each runs in a temporary folder and listens on loopback only. A missing
// program is a failure, never a skip.
package peers

import (
	"fmt"
	"os/exec"
	"path/filepath"
)

// debianBin is where Debian keeps PostgreSQL 15's programs, off the PATH.
const debianBin = "/usr/lib/postgresql/15/bin"

// Program finds one of PostgreSQL's programs, such as psql or pgbench.
func Program(name string) (string, error) {
	if path, err := exec.LookPath(filepath.Join(debianBin, name)); err == nil {
		return path, nil
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return "", fmt.Errorf("install PostgreSQL 15 (on Debian, postgresql-15) or put it on the PATH: %w", err)
	}
	return path, nil
}
