package parser

import "github.com/mzlite/mzlite/internal/sql/ast"

func (p *parser) createSource(start ast.Pos) ast.Statement {
	s := &ast.CreateSource{IfNotExists: p.ifNotExists(), Name: p.objectName()}
	if p.at("(") {
		s.Columns = parenList(p, p.sourceColumn)
	}
	p.refuse("", "in cluster")
	p.expect("from")
	p.refuse("CREATE SOURCE ... FROM", "kafka", "kinesis", "mysql", "postgres", "pubnub", "s3", "sql server", "webhook")
	if pos := p.pos(); p.accept("file") {
		s.Connector = &ast.FileConnector{Pos: pos, Path: p.stringConstant()}
		p.refuse("", "compression")
		s.Options = p.connectorOptions()
		p.sourceFormat(s)
	} else {
		p.expect("load", "generator")
		p.refuse("LOAD GENERATOR", "clock", "datums", "key value", "marketing", "tpch")
		s.Connector = &ast.LoadGenerator{Pos: pos, Name: p.expectAny("counter", "auction")}
		if p.at("(") {
			s.Options = parenListOrEmpty(p, p.connectorOption)
		}
		p.refuse("", "for tables", "for schemas")
		s.ForAllTables = p.acceptClause("for", "all", "tables")
	}
	p.refuse("", "include", "expose progress")
	if p.accept("envelope") {
		p.refuse("ENVELOPE", "upsert", "debezium", "materialize")
		p.expect("none")
	}
	s.Options = append(s.Options, p.connectorOptions()...)
	s.Span = p.spanFrom(start)
	return s
}

func (p *parser) sourceColumn() ast.TypedName {
	if p.atTableConstraint() {
		panic(unsupported(p.pos(), "a constraint on a source"))
	}
	id := p.ident()
	column := ast.TypedName{Pos: id.Pos, Name: id.Name}
	if !p.atOptionEnd() {
		column.Type = p.typeName()
	}
	if p.tok.in("not", "null", "default", "references") || p.atTableConstraint() {
		panic(unsupported(p.pos(), "a constraint on a source"))
	}
	return column
}

func (p *parser) sourceFormat(s *ast.CreateSource) {
	p.refuse("", "key format", "value format")
	p.expect("format")
	p.refuse("FORMAT", "avro", "bytes", "json array", "protobuf", "regex")
	if s.Format = p.expectAny("json", "text", "csv"); s.Format != "csv" {
		return
	}
	if p.at("with") && p.next.kind == tokInteger {
		panic(unsupported(p.pos(), "FORMAT CSV WITH n COLUMNS"))
	}
	if s.Header = p.acceptPhrase("with header"); s.Header && p.at("(") {
		panic(unsupported(p.pos(), "a column list after WITH HEADER"))
	}
	p.refuse("FORMAT CSV", "delimited by")
}

func (p *parser) createSink(start ast.Pos) ast.Statement {
	s := &ast.CreateSink{IfNotExists: p.ifNotExists(), Name: p.objectName()}
	p.refuse("", "in cluster")
	p.expect("from")
	s.From = p.objectName()
	p.expect("into")
	p.refuse("CREATE SINK ... INTO", "avro ocf", "file", "iceberg", "kafka", "mysql", "postgres", "s3")
	p.expect("persist")
	p.refuse("CREATE SINK ... INTO PERSIST", "key", "format", "envelope")
	s.Options = p.connectorOptions()
	s.Span = p.spanFrom(start)
	return s
}
