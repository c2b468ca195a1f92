package acidhive.iceberg;

import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.Deque;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import org.postgresql.Driver;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs single queries, each on a connection of its own, so that a wait holds up no heartbeat. */
final class Database implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Database.class);

  /** Besides class 08: a server that is stopping, starting, full, or not yet promoted. */
  private static final Set<String> OUTAGES =
      Set.of("57P01", "57P02", "57P03", "57P05", "53300", "25006");

  private final String address;
  private final Properties options = new Properties();
  private final long patienceMs;
  private final Deque<Connection> idle = new ConcurrentLinkedDeque<>();
  private volatile boolean closed;

  /** A server that is late by patienceMs counts as unreachable. */
  Database(String uri, Map<String, String> driverOptions, long patienceMs) {
    // The driver logs its URL and quotes it in errors, so it gets one that has no secrets.
    String[] parts = uri.split("\\?", 2);
    this.address = parts[0];
    if (!address.matches("jdbc:postgresql:[^@=]*") || Driver.parseURL(address, null) == null) {
      throw new IllegalArgumentException(
          "lock.uri must have the form jdbc:postgresql://host:port/database?option=value");
    }
    this.patienceMs = patienceMs;
    String patienceSeconds = Long.toString(Math.min(patienceMs / 1000 + 1, 3600));
    options.put("connectTimeout", patienceSeconds);
    options.put("socketTimeout", patienceSeconds);
    options.put("ApplicationName", "acid-hive-iceberg");
    options.putAll(driverOptions);
    if (parts.length > 1) {
      for (String option : parts[1].split("&")) {
        String[] pair = option.split("=", 2);
        options.put(pair[0], pair.length > 1 ? decode(pair[1]) : "");
      }
    }
  }

  private static String decode(String value) {
    try {
      return URLDecoder.decode(value, StandardCharsets.UTF_8);
    } catch (IllegalArgumentException quotesTheValue) {
      throw new IllegalArgumentException("lock.uri has an option with a malformed % escape");
    }
  }

  static boolean isOutage(SQLException error) {
    String state = String.valueOf(error.getSQLState());
    // 08004 is the driver's own refusal to log in, as when it has no password to give.
    return (state.startsWith("08") && !state.equals("08004")) || OUTAGES.contains(state);
  }

  /** The one value that the query returns. The server may spend waitMs on it. */
  Object value(long waitMs, String query, Object... arguments) throws SQLException {
    Connection connection = idle.poll();
    if (connection == null) {
      // DriverManager would miss a driver that the engine has loaded as a plugin.
      connection = new Driver().connect(address, options);
    }
    try (PreparedStatement statement = connection.prepareStatement(query)) {
      connection.setNetworkTimeout(
          Runnable::run, (int) Math.min(waitMs + patienceMs, Integer.MAX_VALUE));
      for (int i = 0; i < arguments.length; i++) {
        statement.setObject(i + 1, arguments[i]);
      }
      try (ResultSet rows = statement.executeQuery()) {
        rows.next();
        return rows.getObject(1);
      }
    } catch (SQLException error) {
      if (isOutage(error)) {
        disconnect(connection);
        connection = null;
        disconnectIdle();
      }
      throw error;
    } finally {
      if (connection != null) {
        idle.push(connection);
      }
      if (closed) {
        disconnectIdle();
      }
    }
  }

  private static void disconnect(Connection connection) {
    try {
      connection.close();
    } catch (SQLException error) {
      LOG.debug("Could not close a connection", error);
    }
  }

  private void disconnectIdle() {
    for (Connection each = idle.poll(); each != null; each = idle.poll()) {
      disconnect(each);
    }
  }

  @Override
  public void close() {
    closed = true;
    disconnectIdle();
  }
}
