package file

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPaths(t *testing.T) {
	// The folder is itself hidden and named through a link, and holds the data folder.
	top := t.TempDir()
	t.Chdir(top)
	for _, name := range []string{"outside/f", ".files2/f", ".files/f", ".files/..f", ".files/.env", ".files/.git/f", ".files/sub/f.x", ".files/data/f", ".files/data2/f"} {
		must(t, os.MkdirAll(filepath.Dir(name), 0o700))
		must(t, os.WriteFile(name, nil, 0o600))
	}
	for link, target := range map[string]string{
		"given": ".files", ".files/in": "sub/f.x", ".files/absolute": top + "/.files/f", ".files/.link": "f", ".files/out": "../outside/f",
		".files/away": top + "/outside", ".files/secret": ".env", ".files/store": "data", ".files/dangling": "gone", ".files/loop": "loop",
	} {
		must(t, os.Symlink(target, link))
	}
	must(t, syscall.Mkfifo(".files/pipe", 0o600))
	folder, err := NewFolder("given", "given/data")
	must(t, err)

	for want, names := range map[sqlerr.Code][]string{
		"": {"f", "./f", "sub/f.x", "sub/../f", "in", "absolute", "data2/f", top + "/given/f", top + "/.files/f"},
		sqlerr.InsufficientPrivilege: {
			"..", "../outside/f", "../outside/gone", "sub/../../outside/f", "../.files2/f", top + "/outside/f", top + "/.files2/f",
			"out", "away/f", "away/gone", ".env", "..f", ".git/f", ".gone", ".link", "secret", "data", "data/f", "data/gone", "store/f", "store/gone",
		},
		sqlerr.UndefinedFile:   {"gone", "sub/gone/f", "f/f", "dangling"},
		sqlerr.WrongObjectType: {"", ".", "sub", "pipe"},
		sqlerr.IOError:         {"loop", strings.Repeat("n", 300)},
	} {
		for _, name := range names {
			relative, err := folder.Relative(name)
			if err == nil {
				var file *os.File
				if file, err = folder.Open(relative); err == nil {
					must(t, file.Close())
				}
			}
			if want == "" && err != nil || want != "" && !sqlerr.Is(err, want) {
				t.Errorf("%q gives %v, want %q", name, err, want)
			} else if err != nil && !filepath.IsAbs(name) && strings.Contains(err.Error(), top) {
				t.Errorf("the error for %q shows where the folder is: %v", name, err)
			}
		}
	}
}
