package repr

import "github.com/mzlite/mzlite/internal/repr/sqlerr"

// CheckSize refuses a value of more than MaxValueSize bytes.
func CheckSize(size int) error {
	if size > MaxValueSize || size < 0 {
		return errTooLarge
	}
	return nil
}

var errTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "value is too large").
	WithDetail("A value may take at most %d bytes.", MaxValueSize)
