# A real application: Rouge colours some source code, for ever.
require "rouge"

source = File.read(Rouge::RegexLexer.instance_method(:step).source_location.first)
loop { Rouge::Formatters::HTML.new.format(Rouge::Lexers::Ruby.new.lex(source)) }
