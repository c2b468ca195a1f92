import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.TreeMap;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.AcidOutputFormat;
import org.apache.hadoop.hive.ql.io.RecordIdentifier;
import org.apache.hadoop.hive.ql.io.RecordUpdater;
import org.apache.hadoop.hive.ql.io.orc.OrcFile;
import org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorFactory;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.json.JSONArray;
import org.json.JSONObject;

/** One statement, written with OrcRecordUpdater as Hive's file sink does. Column 1 is a key. */
final class TableWriter {
  private final HiveTable table;
  private final StructObjectInspector inspector;
  private final AcidOutputFormat.Options options;
  private final long writeId;
  private final List<List<?>> rows = new ArrayList<>();
  private final Map<Integer, RecordUpdater> updaters = new HashMap<>();

  TableWriter(HiveTable table, JSONObject request) throws Exception {
    this.table = table;
    inspector =
        (StructObjectInspector)
            TypeInfoUtils.getStandardJavaObjectInspectorFromTypeInfo(table.type);
    writeId = request.getLong("write_id");
    JSONArray json = request.getJSONArray("rows");
    for (int i = 0; i < json.length(); i++) {
      rows.add((List<?>) Values.fromJson(json.get(i), table.type));
    }
    var properties = new Properties();
    properties.putAll(table.properties);
    options =
        new AcidOutputFormat.Options(table.conf)
            .filesystem(FileSystem.getLocal(table.conf).getRaw())
            .finalDestination(table.location)
            .tableProperties(properties)
            .inspector(inspector)
            .writingBase(request.optBoolean("overwrite"))
            .minimumWriteId(writeId)
            .maximumWriteId(writeId)
            .statementId(request.optInt("statement"));
  }

  void insert() throws Exception {
    Release.nameByAttempt(options);
    for (List<?> row : rows) {
      updater(table.bucketOf(row, inspector)).insert(writeId, row);
    }
    close();
  }

  void update() throws Exception {
    for (var victim : findRows().entrySet()) {
      updater(TableReader.bucketOf(victim.getKey())).update(writeId, victim.getValue());
    }
    close();
  }

  void delete() throws Exception {
    for (var victim : findRows().entrySet()) {
      updater(TableReader.bucketOf(victim.getKey())).delete(writeId, victim.getValue());
    }
    close();
  }

  /** A streaming batch of ten write ids, of which the first has committed. It stays open. */
  void stream() throws Exception {
    options.maximumWriteId(writeId + 9).statementId(-1);
    for (List<?> row : rows) {
      updater(table.bucketOf(row, inspector)).insert(writeId, row);
    }
    for (RecordUpdater updater : updaters.values()) {
      updater.flush();
    }
  }

  /** A file from before the table was transactional. */
  void original(String name) throws Exception {
    var plain = OrcFile.writerOptions(table.conf).inspector(inspector);
    var writer = OrcFile.createWriter(new Path(table.location, name), plain);
    for (List<?> row : rows) {
      writer.addRow(row);
    }
    writer.close();
  }

  /** Each given row whose key is in the table, preceded by the ROW__ID that it has there. */
  private Map<RecordIdentifier, List<Object>> findRows() throws Exception {
    Map<String, List<?>> byKey = new HashMap<>();
    rows.forEach(row -> byKey.put(row.get(0).toString(), row));
    Map<RecordIdentifier, List<Object>> found = new TreeMap<>();
    TableReader.Visitor match =
        (identity, old, oldInspector) -> {
          List<?> row = byKey.get(oldInspector.getStructFieldsDataAsList(old).get(0).toString());
          if (row != null) {
            var kept = new RecordIdentifier();
            kept.set(identity);
            List<Object> identified = new ArrayList<>(row);
            identified.add(
                0, List.of(kept.getWriteId(), kept.getBucketProperty(), kept.getRowId()));
            found.put(kept, identified);
          }
        };
    new TableReader(table).forEach(match);

    List<String> names = new ArrayList<>(List.of("ROW__ID"));
    List<ObjectInspector> fields = new ArrayList<>(List.of(RecordIdentifier.StructInfo.oi));
    for (var field : inspector.getAllStructFieldRefs()) {
      names.add(field.getFieldName());
      fields.add(field.getFieldObjectInspector());
    }
    options.inspector(ObjectInspectorFactory.getStandardStructObjectInspector(names, fields));
    Release.nameByAttempt(options.recordIdColumn(0));
    return found;
  }

  private RecordUpdater updater(int bucket) throws Exception {
    if (!updaters.containsKey(bucket)) {
      var format = new OrcOutputFormat();
      updaters.put(bucket, format.getRecordUpdater(table.location, options.clone().bucket(bucket)));
    }
    return updaters.get(bucket);
  }

  private void close() throws Exception {
    for (RecordUpdater updater : updaters.values()) {
      updater.close(false);
    }
  }
}
