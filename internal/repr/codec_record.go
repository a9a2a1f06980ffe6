package repr

type recordCodec struct{ codec }
