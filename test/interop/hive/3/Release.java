import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.hive.metastore.api.CompactionType;
import org.apache.hadoop.hive.metastore.txn.CompactionInfo;
import org.apache.hadoop.hive.metastore.txn.TxnStore;
import org.apache.hadoop.hive.ql.io.AcidOutputFormat;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.txn.compactor.CompactorMR;
import org.apache.hadoop.hive.ql.txn.compactor.Worker;
import org.apache.hive.com.esotericsoftware.kryo.Kryo;
import org.apache.hive.com.esotericsoftware.kryo.io.Output;

/** What Hive 3 does in its own way. */
final class Release {
  /** Its file names have no attempt id. */
  static void nameByAttempt(AcidOutputFormat.Options options) {}

  static String serialize(SearchArgument filter) {
    var output = new Output(1024, -1);
    new Kryo().writeObject(output, filter);
    return Base64.getEncoder().encodeToString(output.toBytes());
  }

  static void truncate(HiveTable table, long writeId) {
    throw new UnsupportedOperationException("Hive 3 truncates by removing the files");
  }

  static void compact(HiveTable table, String type) throws Exception {
    // The compactor tells the metastore its job's id, and asks it nothing.
    Object metastore =
        Proxy.newProxyInstance(
            Release.class.getClassLoader(),
            new Class<?>[] {TxnStore.class},
            (proxy, method, arguments) -> null);
    var described = table.metastoreTable();
    var request = new CompactionInfo("db", "t", null, CompactionType.valueOf(type));
    Object noStatistics =
        hidden(Class.forName(Worker.class.getName() + "$StatsUpdater"), "init")
            .invoke(null, request, List.of(), table.conf, "");
    hidden(CompactorMR.class, "run")
        .invoke(
            new CompactorMR(),
            table.conf,
            "compaction",
            described,
            null,
            described.getSd(),
            table.compactorWriteIds(),
            request,
            noStatistics,
            metastore);
  }

  private static Method hidden(Class<?> owner, String name) {
    Method method =
        Arrays.stream(owner.getDeclaredMethods())
            .filter(each -> each.getName().equals(name))
            .findAny()
            .orElseThrow();
    method.setAccessible(true);
    return method;
  }
}
