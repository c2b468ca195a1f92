import java.lang.reflect.Proxy;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.AcidMetaDataFile;
import org.apache.hadoop.hive.metastore.IMetaStoreClient;
import org.apache.hadoop.hive.metastore.api.CompactionType;
import org.apache.hadoop.hive.metastore.txn.entities.CompactionInfo;
import org.apache.hadoop.hive.ql.io.AcidOutputFormat;
import org.apache.hadoop.hive.ql.io.AcidUtils;
import org.apache.hadoop.hive.ql.io.sarg.ConvertAstToSearchArg;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.txn.compactor.MRCompactor;
import org.apache.hive.common.util.Ref;

/** What Hive 4 does in its own way. */
final class Release {
  static void nameByAttempt(AcidOutputFormat.Options options) {
    options.attemptId(0);
  }

  static String serialize(SearchArgument filter) {
    return ConvertAstToSearchArg.sargToKryo(filter);
  }

  static void truncate(HiveTable table, long writeId) throws Exception {
    var base = new Path(table.location, AcidUtils.baseDir(writeId));
    var files = base.getFileSystem(table.conf);
    files.mkdirs(base);
    AcidMetaDataFile.writeToFile(files, base, AcidMetaDataFile.DataFormat.TRUNCATED);
  }

  static void compact(HiveTable table, String type) throws Exception {
    // The compactor tells the metastore its job's id, and asks it nothing.
    var metastore =
        (IMetaStoreClient)
            Proxy.newProxyInstance(
                Release.class.getClassLoader(),
                new Class<?>[] {IMetaStoreClient.class},
                (proxy, method, arguments) -> null);
    var described = table.metastoreTable();
    var writeIds = table.compactorWriteIds();
    var request = new CompactionInfo("db", "t", null, CompactionType.valueOf(type));
    var directories =
        AcidUtils.getAcidState(null, table.location, table.conf, writeIds, Ref.from(false), true);
    new MRCompactor(metastore)
        .run(table.conf, described, described.getSd(), writeIds, request, directories);
  }
}
