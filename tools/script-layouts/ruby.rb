# Prints the row of the Ruby that runs it. It looks in its own memory for values that it knows.
require "objspace"

GC.disable
MEMORY = File.open("/proc/self/mem", "rb")

def bytes(address, size)
  MEMORY.pread(size, address)
rescue SystemCallError, EOFError, RangeError
  "\0" * size
end

def word(address) = bytes(address, 8).unpack1("Q")
def int(address) = bytes(address, 4).unpack1("l")
def address_of(object) = ObjectSpace.dump(object)[/"address":"(0x\h+)"/, 1].hex
def offsets(limit) = (0...limit).step(8)

SAMPLE = +"a sample"
STRING_EMBEDDED = offsets(32).find { |at| bytes(address_of(SAMPLE) + at, SAMPLE.size) == SAMPLE }

def string?(value, text)
  flags = word(value)
  start = flags.anybits?(1 << 13) ? word(value + 24) : value + STRING_EMBEDDED
  flags & 0x1f == 5 && bytes(start, text.size + 1) == "#{text}\0"
end

def context?(address)
  (word(address + 16) - word(address)).between?(0, word(address + 8) * 8) && word(address + 8).between?(1000, 1 << 24)
end

# A thread and its context point at each other.
def find_context
  offsets(48).each do |data|
    thread = word(address_of(Thread.current) + data)
    offsets(96).to_a.product(offsets(96).to_a) do |there, back|
      context = word(thread + there)
      return context, there, back if thread != 0 && word(context + back) == thread && context?(context)
    end
  end
end

def follow(object, hops) = hops.reduce(address_of(object)) { |value, at| word(value + at) }

# The shortest series of reads that leads from each of the classes to a value that the block accepts.
def way_from(classes)
  ways = offsets(160).drop(2).map { |at| [at] }
  4.times do
    # A way past the end of one allocation and into the next holds only by chance.
    found = ways.select { |hops| classes.all? { |object| yield object, follow(object, hops) } }.min_by(&:last)
    return "{ #{found.size}, { #{found.join(", ")} } }" if found

    ways = ways.select { |hops| follow(classes.first, hops) > 4096 }
               .flat_map { |hops| offsets(56).map { |at| hops + [at] } }
  end
  nil
end

CONTEXT, THREAD_CONTEXT, CONTEXT_THREAD = find_context
def frame_below = word(CONTEXT + 16)
def frame_further_below = frame_below
FRAME_SIZE = frame_below - frame_further_below

FIRST_LINE = 1000
eval(<<~RUBY, binding, "a/sample.rb", FIRST_LINE)
  def sample_method
    [1].each do
      frames = frame_below.step(by: FRAME_SIZE).first(8)
      return frames.map { |frame| word(word(frame + 16) + 16) }
    end
  end
RUBY
LABEL = "block in sample_method"
BODY = sample_method.find { |body| offsets(160).any? { |at| string?(word(body + at), LABEL) } }

def path?(value) = string?(value, "a/sample.rb") || string?(word(value + 16), "a/sample.rb")
def line?(address) = int(address).between?(FIRST_LINE, FIRST_LINE + 5)
BODY_LINES = offsets(200).find { |at| line?(word(BODY + at)) && int(BODY + at + 16).between?(2, 50) }

class SampleClass; end
CLASSES = [SampleClass, Comparable, Struct, ObjectSpace::WeakMap, Process]
OWNERS = CLASSES.to_h { |object| [object.singleton_class, object] }
row = {
  context_thread: CONTEXT_THREAD,
  thread_context: THREAD_CONTEXT,
  frame_size: FRAME_SIZE,
  body_path: offsets(160).find { |at| path?(word(BODY + at)) },
  body_label: offsets(160).find { |at| string?(word(BODY + at), LABEL) },
  body_lines: BODY_LINES,
  line_entry_size: [4, 8, 12, 16].find { |size| line?(word(BODY + BODY_LINES) + size) },
  string_embedded: STRING_EMBEDDED,
  singleton_flag: word(address_of(SampleClass.singleton_class)) & ~word(address_of(SampleClass)) & (3 << 12),
  class_name: way_from(CLASSES) { |object, value| string?(value, object.name) },
  singleton_owner: way_from(OWNERS.keys) { |object, value| value == address_of(OWNERS[object]) }
}
abort "cannot find #{row.reject { |_, value| value }.keys.join(", ")}" unless row.values.all?
major, minor = RUBY_VERSION.split(".").map(&:to_i)
puts "{ #{major * 100 + minor}, .at = { #{row.map { |name, value| ".#{name} = #{value}," }.join(" ")} }, },"
