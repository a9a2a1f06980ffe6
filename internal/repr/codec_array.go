package repr

type arrayCodec struct{ codec }
