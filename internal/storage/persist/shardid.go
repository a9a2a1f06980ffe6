package persist

import "github.com/google/uuid"

// ShardID names a shard for ever: "s" and a UUID.
type ShardID string

// NewShardID makes an ID that no shard has had.
func NewShardID() ShardID { return ShardID("s" + uuid.NewString()) }

// Valid reports whether the text has the form of a shard ID.
func (id ShardID) Valid() bool {
	return len(id) == 37 && id[0] == 's' && uuid.Validate(string(id[1:])) == nil
}
