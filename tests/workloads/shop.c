/*
 * shop [JOURNAL]: the demo's service. For each request it asks its backend, searches a
 * catalogue, renders a page and logs that. See also shop-orders.c and shop-visitors.c.
 */
#include "net/sockets.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

#define PRODUCTS 1500

static uint32_t scores[PRODUCTS];
static char page[PRODUCTS * 32];

static uint32_t hash_bytes(const char *bytes, size_t size, uint32_t hash)
{
	for (size_t i = 0; i < size; i++)
		hash = (hash ^ (uint8_t)bytes[i]) * 16777619U;
	return hash;
}

static void score_products(uint32_t request)
{
	for (int i = 0; i < PRODUCTS; i++)
		scores[i] = hash_bytes(page + i, 128, request + i);
}

/* The kind of mistake that a profile finds: an insertion sort. */
static void sort_by_score(void)
{
	for (int i = 1; i < PRODUCTS; i++) {
		uint32_t score = scores[i];
		int place = i;

		for (; place > 0 && scores[place - 1] < score; place--)
			scores[place] = scores[place - 1];
		scores[place] = score;
	}
}

static void search_catalogue(uint32_t request)
{
	score_products(request);
	sort_by_score();
}

static size_t render_row(char *row, uint32_t score)
{
	size_t size = 0;

	for (; size < 31; size++, score /= 2)
		row[size] = (char)('a' + score % 26);
	row[size] = '\n';
	return size + 1;
}

static size_t render_page(void)
{
	size_t size = 0;

	for (int i = 0; i < PRODUCTS; i++)
		size += render_row(page + size, scores[i]);
	return size;
}

static bool is_cached(uint32_t request)
{
	char path[32];

	snprintf(path, sizeof(path), "cache/%u", request);
	return access(path, R_OK) == 0;
}

static void write_journal(int journal, size_t size, uint32_t request)
{
	require(pwrite(journal, page, size, (off_t)(request % 64 * size)) > 0, "journal");
	if (request % 8 == 0)
		require(fsync(journal) == 0, "journal");
}

static void fetch_orders(int backend)
{
	char byte = 0;

	require(write(backend, &byte, 1) == 1 && read(backend, &byte, 1) == 1, "backend");
}

static void handle_request(int journal, int backend, uint32_t request)
{
	fetch_orders(backend);
	if (!is_cached(request))
		search_catalogue(request);
	write_journal(journal, render_page(), request);
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "journal";
	struct place own = place_of((char[]){ "tcp,0.0.0.0,8080" });
	struct place orders = place_of((char[]){ "tcp,127.0.0.1,5432" });
	int journal = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	int listener = listen_at(&own, SOMAXCONN), backend = connect_to(&orders);
	char byte;

	require(journal >= 0, path);
	if (!gate_wait())
		return 0;

	int visitor = accept(listener, NULL, NULL);

	for (uint32_t request = 0; read(visitor, &byte, 1) == 1; request++) {
		handle_request(journal, backend, request);
		require(write(visitor, &byte, 1) == 1, "answer");
	}
	return 0;
}
