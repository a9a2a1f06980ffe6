package repr

type jsonCodec struct{ codec }

type jsonbCodec struct{ codec }
