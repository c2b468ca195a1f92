import java.io.IOException;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** Hadoop's local files without modes, for each of which it would start ls or chmod. */
public final class LocalFiles extends LocalFileSystem {
  public LocalFiles() {
    super(new WithoutModes());
  }

  private static final class WithoutModes extends RawLocalFileSystem {
    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      FileStatus status = super.getFileStatus(path);
      return new FileStatus(
          status.getLen(),
          status.isDirectory(),
          status.getReplication(),
          status.getBlockSize(),
          status.getModificationTime(),
          status.getAccessTime(),
          null,
          System.getProperty("user.name"),
          null,
          status.getPath());
    }

    @Override
    public void setPermission(Path path, FsPermission permission) {}
  }
}
