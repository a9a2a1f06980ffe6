package persist

import "github.com/google/uuid"

// ShardID names a shard for ever: "s" and a UUID.
type ShardID string

// NewShardID makes an ID that no shard has had.
func NewShardID() ShardID { return ShardID("s" + uuid.NewString()) }
