package file

import (
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/mzlite/mzlite/internal/repr/sqlerr"
)

// edgeSize is how much of each end of the bytes read is checked before every read.
const edgeSize = 256

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A mark is what the source knows of the bytes before its offset.
type mark struct {
	// Lines is how many they hold.
	Lines int64 `json:"lines"`
	// Sum is the checksum of them all, and Head and Tail those of their ends.
	Sum  uint32 `json:"sum"`
	Head uint32 `json:"head"`
	Tail uint32 `json:"tail"`
	// Inode is that of the file in which they were read.
	Inode uint64 `json:"inode"`
	// Snapshot is the file's size when the source first opened it.
	Snapshot int64 `json:"snapshot"`
}

func inodeOf(info fs.FileInfo) uint64 {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino
	}
	return 0
}

// edges is the first and the last bytes of those read.
type edges struct{ head, tail []byte }

func readEdges(file *os.File, offset int64) (edges, error) {
	n := min(offset, edgeSize)
	e := edges{make([]byte, n), make([]byte, n)}
	_, err := file.ReadAt(e.head, 0)
	if err == nil {
		_, err = file.ReadAt(e.tail, offset-n)
	}
	return e, err
}

// advanced is the mark once more bytes have been read after these edges.
func (m mark) advanced(e edges, more []byte, lines int64) mark {
	m.Lines += lines
	m.Sum = crc32.Update(m.Sum, castagnoli, more)
	m.Head = crc32.Update(crc32.Checksum(e.head, castagnoli), castagnoli, more[:min(len(more), edgeSize-len(e.head))])
	fresh := min(len(more), edgeSize)
	kept := e.tail[max(0, len(e.tail)+fresh-edgeSize):]
	m.Tail = crc32.Update(crc32.Checksum(kept, castagnoli), castagnoli, more[len(more)-fresh:])
	return m
}

// recognise checks that a file still begins with the bytes that were read. In
// the same file it checks their ends. In another, such as a restored backup or
// what an editor saved, it checks them all.
func (m mark) recognise(name string, file *os.File, info fs.FileInfo, offset int64) (edges, error) {
	const hint = "Put the original file back, or drop the source and create it again."
	moved := inodeOf(info) != m.Inode
	if info.Size() < offset && !moved {
		return edges{}, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
			"file %q has shrunk to %d bytes, but %d have been read", name, info.Size(), offset).WithHint(hint)
	}
	replaced := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
		"file %q has been replaced: it does not begin with the %d bytes that have been read", name, offset).WithHint(hint)
	if info.Size() < offset {
		return edges{}, replaced
	}
	e, err := readEdges(file, offset)
	whole := crc32.New(castagnoli)
	if err == nil && moved {
		_, err = io.Copy(whole, io.NewSectionReader(file, 0, offset))
	}
	if err != nil {
		return edges{}, failure(name, err)
	}
	if m.advanced(e, nil, 0) != m || moved && whole.Sum32() != m.Sum {
		return edges{}, replaced
	}
	return e, nil
}
