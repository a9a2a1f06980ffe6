package repr

type dateCodec struct{ codec }

type timeCodec struct{ codec }

type timestampCodec struct{ codec }

type intervalCodec struct{ codec }
