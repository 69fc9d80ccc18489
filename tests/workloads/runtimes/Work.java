import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;

/** Recurses, allocates and sorts for the given seconds. */
public class Work {
	static int fibonacci(int n) {
		return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
	}

	public static void main(String[] arguments) {
		long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);

		while (System.nanoTime() < end) {
			HashMap<String, Integer> map = new HashMap<>();

			for (int i = 0; i < 5000; i++)
				map.put(Integer.toString(i), fibonacci(i % 12));
			Collections.sort(new ArrayList<>(map.keySet()));
		}
	}
}
