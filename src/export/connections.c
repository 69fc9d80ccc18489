#include "export/connections.h"

#include "base/clock.h"
#include "base/memory.h"

struct connection {
	int fd;
	uint64_t active_ns;
	bool is_busy;
};

static void evict_quietest(struct connections *connections, char evicted[INET6_ADDRSTRLEN])
{
	struct connection *quietest = NULL;
	struct sockaddr_storage peer;
	socklen_t size = sizeof(peer);

	table_for_each(struct connection, connection, &connections->open)
		if (!connection->is_busy &&
		    (!quietest || connection->active_ns < quietest->active_ns))
			quietest = connection;
	if (!quietest)
		return;
	/* This fails if its client has just gone, and then nobody was put out. */
	if (getpeername(quietest->fd, (void *)&peer, &size) == 0)
		getnameinfo((void *)&peer, size, evicted, INET6_ADDRSTRLEN, NULL, 0,
			    NI_NUMERICHOST);
	/* Its thread wakes, and has it closed. */
	shutdown(quietest->fd, SHUT_RDWR);
	table_remove(&connections->open, quietest);
}

void connections_add(struct connections *connections, int fd, char evicted[INET6_ADDRSTRLEN])
{
	*evicted = '\0';
	pthread_mutex_lock(&connections->lock);
	if (table_count(&connections->open) >= MAX_OPEN_CONNECTIONS)
		evict_quietest(connections, evicted);

	struct connection *added = table_add(&connections->open, &fd, sizeof(fd), sizeof(*added));

	*added = (struct connection){ .fd = fd, .active_ns = monotonic_ns() };
	pthread_mutex_unlock(&connections->lock);
}

void connections_remove(struct connections *connections, int fd)
{
	pthread_mutex_lock(&connections->lock);

	struct connection *connection = table_find(&connections->open, &fd, sizeof(fd));

	if (connection)
		table_remove(&connections->open, connection);
	pthread_mutex_unlock(&connections->lock);
}

void connections_note_activity(struct connections *connections, int fd, bool is_busy)
{
	pthread_mutex_lock(&connections->lock);

	struct connection *connection = table_find(&connections->open, &fd, sizeof(fd));

	if (connection)
		*connection = (struct connection){ fd, monotonic_ns(), is_busy };
	pthread_mutex_unlock(&connections->lock);
}
