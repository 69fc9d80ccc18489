# Usage: known.rb MODE SECONDS. See known.py.
def cpu_time = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

class Budget
  def initialize(seconds) = (@left, @last = seconds, cpu_time)

  def lasts?
    now = cpu_time
    @left, @last = @left - [now - @last, 0.003].min, now
    @left > 0
  end
end

class Shop
  def heavy(seconds)
    budget = Budget.new(seconds)
    while budget.lasts?
      i = total = 0; total += (i += 1) * i % 7 while i < 10_000 # mark: heavy
    end
  end
end

module Stall
  def self.light(seconds)
    budget = Budget.new(seconds)
    while budget.lasts?
      i = total = 0; total += (i += 1) * i % 7 while i < 10_000 # mark: light
    end
  end
end

def split
  Shop.new.heavy(0.03) # mark: calls heavy
  Stall.light(0.01)
end

def descend(depth) = depth > 1 ? descend(depth - 1) : split
def deep = descend(500)
def produce = split
def generator = Enumerator.new { |items| items << produce }.each { nil }
def handle = split
def coroutine = Fiber.new { handle }.resume
def threads = Thread.new { split }.join
def compare = split

def callback
  require "stringio"
  StringIO.new("one line").each_line { compare }
end

def from_0(object, name) = object.send(name)
def from_1(object, name) = object.send(name)
def from_2(object, name) = object.send(name)

def churn
  (100...400).each do |number|
    object = Object.new
    object.instance_eval("\n" * (number % 7) + "def made_#{number} = 4000.times { |i| i * i }", "made_#{number}.src", 1)
    send(:"from_#{number % 3}", object, :"made_#{number}")
    GC.start if number % 20 == 0
  end
end

def rest(seconds)
  sleep(seconds) # mark: rest
end

def long_nap = rest(0.06)
def short_nap = rest(0.02)

def naps
  long_nap
  short_nap
end

def hang = rest(600)

def main
  limit = Time.now + ARGV[1].to_f
  File.write("/run/box/ready", "")
  send(ARGV[0]) while Time.now < limit
end

main
