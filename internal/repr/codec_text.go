package repr

type textCodec struct{ codec }

type charCodec struct{ codec }

type byteaCodec struct{ codec }

type uuidCodec struct{ codec }

type enumCodec struct{ codec }
