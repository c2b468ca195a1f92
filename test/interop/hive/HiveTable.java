import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.ValidCompactorWriteIdList;
import org.apache.hadoop.hive.common.ValidTxnList;
import org.apache.hadoop.hive.common.ValidWriteIdList;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.api.FieldSchema;
import org.apache.hadoop.hive.metastore.api.StorageDescriptor;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.ql.io.orc.OrcInputFormat;
import org.apache.hadoop.hive.ql.io.orc.OrcOutputFormat;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspector;
import org.apache.hadoop.hive.serde2.objectinspector.ObjectInspectorUtils;
import org.apache.hadoop.hive.serde2.objectinspector.StructField;
import org.apache.hadoop.hive.serde2.objectinspector.StructObjectInspector;
import org.apache.hadoop.hive.serde2.typeinfo.StructTypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfo;
import org.apache.hadoop.hive.serde2.typeinfo.TypeInfoUtils;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.json.JSONArray;
import org.json.JSONObject;

/** What a metastore would say of one partition, or of a table that has none. */
final class HiveTable {
  final HiveConf conf;
  final Path location;
  final StructTypeInfo type;
  final Map<String, String> properties = new HashMap<>();
  private final String writeIds;
  private final List<String> clusteredBy = new ArrayList<>();
  private final int buckets;

  HiveTable(HiveConf defaults, JSONObject request) throws Exception {
    location = new Path("file", null, request.getString("location"));
    type = (StructTypeInfo) TypeInfoUtils.getTypeInfoFromTypeString(request.getString("columns"));
    writeIds = request.getString("write_ids");
    buckets = request.getInt("buckets");
    JSONArray keys = request.getJSONArray("clustered_by");
    for (int i = 0; i < keys.length(); i++) {
      clusteredBy.add(keys.getString(i));
    }
    properties.put("transactional", "true");
    properties.put("transactional_properties", "default");
    properties.put("orc.compress", request.getString("compression"));

    conf = new HiveConf(defaults);
    // Every transaction up to this one has committed. Hive 4's compactor puts it in its names.
    long transaction = request.getLong("transaction");
    conf.set(ValidTxnList.VALID_TXNS_KEY, transaction + ":" + Long.MAX_VALUE + "::");
    JSONObject settings = request.getJSONObject("settings");
    for (var names = settings.keys(); names.hasNext(); ) {
      String name = (String) names.next();
      conf.set(name, settings.getString(name));
    }
  }

  /** The configuration that Hive's table scan gives to its input format. */
  JobConf scan() {
    var job = new JobConf(conf);
    FileInputFormat.setInputPaths(job, location);
    properties.forEach(job::set);
    job.set("schema.evolution.columns", String.join(",", type.getAllStructFieldNames()));
    job.set(
        "schema.evolution.columns.types",
        type.getAllStructFieldTypeInfos().stream()
            .map(TypeInfo::getTypeName)
            .collect(Collectors.joining(",")));
    job.setInt("bucket_count", buckets);
    job.set(ValidWriteIdList.VALID_WRITEIDS_KEY, writeIds);
    job.setBoolean("hive.transactional.table.scan", true);
    return job;
  }

  int bucketOf(Object row, StructObjectInspector inspector) {
    if (clusteredBy.isEmpty()) {
      return 0;
    }
    var values = new Object[clusteredBy.size()];
    var inspectors = new ObjectInspector[values.length];
    for (int i = 0; i < values.length; i++) {
      StructField field = inspector.getStructFieldRef(clusteredBy.get(i));
      values[i] = inspector.getStructFieldData(row, field);
      inspectors[i] = field.getFieldObjectInspector();
    }
    return ObjectInspectorUtils.getBucketNumber(values, inspectors, buckets);
  }

  /** The snapshot, which must have no open write id, as a compactor takes it. */
  ValidWriteIdList compactorWriteIds() {
    var list = new ValidCompactorWriteIdList();
    list.readFromString(writeIds);
    return list;
  }

  Table metastoreTable() {
    var storage = new StorageDescriptor();
    for (String name : type.getAllStructFieldNames()) {
      storage.addToCols(new FieldSchema(name, type.getStructFieldTypeInfo(name).getTypeName(), ""));
    }
    storage.setLocation(location.toString());
    storage.setNumBuckets(buckets);
    storage.setInputFormat(OrcInputFormat.class.getName());
    storage.setOutputFormat(OrcOutputFormat.class.getName());
    var table = new Table();
    table.setDbName("db");
    table.setTableName("t");
    table.setSd(storage);
    table.setParameters(properties);
    return table;
  }
}
