package repr

type boolCodec struct{ codec }

type intCodec struct{ codec }

type floatCodec struct{ codec }

type numericCodec struct{ codec }
