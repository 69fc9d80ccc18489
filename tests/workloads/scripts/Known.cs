// Usage: Known MODE SECONDS. The modes are those of known.py, and some of its own.
using System;
using System.Diagnostics;
using System.IO;
using System.Runtime.CompilerServices;
using System.Threading;

class Known
{
    static long sink = 1;

    // So small that it gets no frame.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static long mix(long total) => total * 31 / 7 * 29 / 11 * 23 / 13 * 19 / 17 + 1;

    // Takes from the ticks that are left. A pause gets no samples, and so does not count.
    static bool lasts(ref long left, ref long last)
    {
        long now = Stopwatch.GetTimestamp();
        left -= Math.Min(now - last, Stopwatch.Frequency / 2000);
        last = now;
        return left > 0;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void heavy()
    {
        for (long left = Stopwatch.Frequency * 30 / 1000, last = Stopwatch.GetTimestamp(); lasts(ref left, ref last);)
            for (int i = 0; i < 3000; i++) sink = mix(sink);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void light()
    {
        for (long left = Stopwatch.Frequency * 10 / 1000, last = Stopwatch.GetTimestamp(); lasts(ref left, ref last);)
            for (int i = 0; i < 3000; i++) sink = mix(sink);
    }

    // It makes calls, and still gets no frame pointer.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void both() { heavy(); light(); sink++; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void split() { both(); sink++; }

    // Nearly all of its time goes to methods of the runtime's own libraries.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void library()
    {
        for (int i = 0; i < 3000; i++)
            sink += (long)decimal.Parse((i / 7m).ToString()) + new Uri("http://example.org/a/" + i).Segments.Length;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void rest(int millis) { Thread.Sleep(millis); sink++; }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void hang() { rest(600000); sink++; }

    static void Main(string[] arguments)
    {
        for (var clock = Stopwatch.StartNew(); clock.Elapsed.TotalSeconds < double.Parse(arguments[1]);)
        {
            if ((arguments[0] == "hang" || clock.ElapsedMilliseconds > 500) && !File.Exists("/run/box/ready"))
                File.Create("/run/box/ready").Close();
            switch (arguments[0])
            {
                case "split": split(); break;
                case "library": library(); break;
                case "hang": hang(); break;
            }
        }
    }
}
